"""Render the synthetic pages on which the bundled model is trained in addition to CSAFE.

`train_model` calls this. All pages are rendered identically, and many fonts in several scripts, so
that the model learns to separate scripts rather than fonts from handwriting. CSAFE's pages are
resynthesised for the same reason. The fonts are listed in docs/reference/model-card.md.
"""

import csv
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage.morphology import skeletonize

from tools.docs.demo_pages import DPI, SCRIPT_DIRECTORY, generate_smooth_noise
from tools.training.glyph_synthesis import extract_glyphs, synthesize_lines
from workbench.core.case.external.standalone_files import analyse_file

LINE_COUNT, PAGE_WIDTH_PX, LINE_PITCH_PX, MARGIN_PX = 6, 1500, 190, 60
FONTSOURCE_DIRECTORY = (
    Path(__file__).resolve().parent / "fitting_fonts" / "node_modules" / "@fontsource"
)


def build_character_range(first: int, last: int) -> str:
    return "".join(map(chr, range(first, last + 1)))


# Common letters are repeated so that they are sampled more often.
LATIN = build_character_range(0x61, 0x7A) + "eeeeeeettttaaaaoooiiinnnnsssrrrhhhlldducm" + "ABHMST"
CYRILLIC = (
    build_character_range(0x430, 0x44F)
    + "ооооооооооеееееееаааааааииииииннннннтттттссссррррввввллллккммддппууяыьгзб"
)
GREEK = (
    build_character_range(0x3B1, 0x3C9)
    + "ααααααααάάοοοοοοόόιιιιιίίεεεεεέέτττττττσσσννννννηηηήυυύρρρπππκκκμμλλςςωώδγ"
)
# Latin letters whose shapes also occur in cursive Cyrillic, for fonts and writers without Cyrillic.
PSEUDO_CYRILLIC = "oooooooeeeeeaaaaauuuuuuuuuummmmnnnncccpppggyyxrvb"
ENGLISH = (SCRIPT_DIRECTORY / "demo_texts.txt").read_text(encoding="utf-8").split()
CAPITALS = [word.upper() for word in ENGLISH]
NUMERALS = "0123456789"
ARABIC = (
    build_character_range(0x627, 0x63A)
    + build_character_range(0x641, 0x64A)
    + "ااااااللللمميييوونبهرتد"
)
CHINESE = "的一是不了人我在有他中大来上国个到子和你地出道也年得就那要下以生会自着去之家学"
DEVANAGARI = build_character_range(0x915, 0x928) + build_character_range(0x92A, 0x930) + "ािीुेों"
ARABEYES_FONTS = (
    "Nada Nice Tholoth Furat AlHor Khalid Cortoba Rehan AlYarmook Nagham AlBattar Sindbad"
)
SYSTEM_HANDWRITING_FONTS = """
dkg.ttf DancingScript-Regular.otf Breip.ttf Kristi.ttf Chilanka-Regular.otf
Havana-Regular.otf KleeOne-Regular.ttf KaushanScript-Regular.otf Ecolier-court.ttf
ComicNeue-Regular.otf Rufscript010.ttf LeckerliOne-Regular.ttf lobster.otf
NotoSans-Italic.ttf NotoSerif-Italic.ttf"""
# The remaining fonts come from Fontsource. These have only Latin letters.
LATIN_HANDWRITING_FONTS = """
alex-brush allura annie-use-your-telescope architects-daughter cedarville-cursive
covered-by-your-grace damion delius gloria-hallelujah gochi-hand handlee herr-von-muellerhoff
homemade-apple indie-flower kalam licorice monsieur-la-doulaise mr-de-haviland ms-madi
nanum-pen-script oooh-baby parisienne patrick-hand pinyon-script reenie-beanie sacramento satisfy
schoolbell shadows-into-light sue-ellen-francisco swanky-and-moo-moo the-girl-next-door whisper"""
# These also have Cyrillic, Greek or both. Italic type uses the letterforms of Cyrillic handwriting.
MULTISCRIPT_HANDWRITING_FONTS = """
bad-script caveat comfortaa comic-relief great-vibes lobster mansalva marck-script
montserrat-alternates neucha pacifico playpen-sans shantell-sans yomogi zen-kurenaido"""
ITALIC_FONTS = """alegreya alegreya-sans carlito cormorant-infant eb-garamond fira-sans gentium-plus
ibm-plex-mono lora old-standard-tt open-sans philosopher pt-serif ubuntu victor-mono vollkorn"""
OTHER_SCRIPT_FONTSOURCE_FONTS = {
    ("aref-ruqaa", "arabic"): ARABIC,
    ("chilanka", "malayalam"): build_character_range(0xD15, 0xD28),
    ("kalam", "devanagari"): DEVANAGARI,
    ("long-cang", "chinese-simplified"): CHINESE,
    ("nanum-pen-script", "korean"): "가나다라마바사아자하한국말을는이고서정성경은년동의에도리기",
    ("noto-sans-kannada", "kannada"): build_character_range(0xC95, 0xCA8),
    ("zhi-mang-xing", "chinese-simplified"): CHINESE,
}
OTHER_SCRIPT_SYSTEM_FONTS = {
    **{f"ae_{name}.ttf": ARABIC for name in ARABEYES_FONTS.split()},
    "NotoNaskhArabic-Regular.ttf": ARABIC,
    "NotoSansArabic-Regular.ttf": ARABIC,
    "NotoNastaliqUrdu-Regular.ttf": ARABIC,
    "NotoNastaliqUrdu-Bold.ttf": ARABIC,
    "NotoRashiHebrew-Regular.ttf": build_character_range(0x5D0, 0x5EA),
    "NotoSansHebrew-Regular.ttf": build_character_range(0x5D0, 0x5EA),
    "NotoSansDevanagari-Regular.ttf": DEVANAGARI,
    "NotoSerifDevanagari-Regular.ttf": DEVANAGARI,
    "NotoSansBengali-Regular.ttf": build_character_range(0x995, 0x9A8),
    "NotoSansTamil-Regular.ttf": "கஙசஞடணதநபமயரலவழளறன",
    "NotoLoopedThai-Regular.ttf": build_character_range(0xE01, 0xE2E),
    "NotoSansGeorgian-Regular.ttf": build_character_range(0x10D0, 0x10F0),
    "NotoSansEthiopic-Regular.ttf": build_character_range(0x1200, 0x1247),
    "KleeOne-Regular.ttf": build_character_range(0x3042, 0x3093) + CHINESE,
    "wqy-microhei.ttc": CHINESE,
}


TextSource = str | list[str]
"""An alphabet from which to build random words, or a list of words."""


def get_fontsource_path(family: str, subset: str = "latin", style: str = "normal") -> Path:
    return FONTSOURCE_DIRECTORY / family / "files" / f"{family}-{subset}-400-{style}.woff"


def list_page_specs(directory: Path) -> Iterator[tuple[str, Path, TextSource]]:
    """Yield (manifest name, font path, text source) for each page to render."""

    def find_system_font(name: str) -> Path:
        return next(directory.rglob(name), None) or sys.exit(f"{name} is not under {directory}.")

    for font in (
        *map(find_system_font, SYSTEM_HANDWRITING_FONTS.split()),
        *map(get_fontsource_path, LATIN_HANDWRITING_FONTS.split()),
    ):
        yield from (("like", font, text) for text in (ENGLISH, ENGLISH, LATIN))
        yield from (("near", font, text) for text in (PSEUDO_CYRILLIC, CAPITALS))
    for families, style, repeat_count in (
        (MULTISCRIPT_HANDWRITING_FONTS, "normal", 3),
        (ITALIC_FONTS, "italic", 1),
    ):
        for family in families.split():
            latin = get_fontsource_path(family, style=style)
            yield from (("like", latin, text) for text in (*[ENGLISH] * repeat_count, LATIN))
            yield "near", latin, NUMERALS if style == "normal" else CAPITALS
            for subset, text in (("cyrillic", CYRILLIC), ("greek", GREEK)):
                if (font := get_fontsource_path(family, subset, style)).exists():
                    yield from [("near", font, text)] * (repeat_count + 1)
    for name, alphabet in OTHER_SCRIPT_SYSTEM_FONTS.items():
        yield from [("unlike", find_system_font(name), alphabet)] * 3
    for font_name, alphabet in OTHER_SCRIPT_FONTSOURCE_FONTS.items():
        yield from [("unlike", get_fontsource_path(*font_name), alphabet)] * 4


def sample_word(text: TextSource, rng: np.random.Generator) -> str:
    if isinstance(text, list):
        return text[rng.integers(len(text))]
    return "".join(rng.choice(list(text), rng.integers(2, 9)))


def render_page(path: Path, text: TextSource, rng: np.random.Generator) -> np.ndarray:
    """Render random words in the font at `path`, elastically distorted and redrawn as pen
    strokes.
    """
    size = int(rng.integers(55, 95))
    font = ImageFont.truetype(path, size)
    image = Image.new("L", (PAGE_WIDTH_PX, (LINE_COUNT + 1) * LINE_PITCH_PX))
    for line in range(LINE_COUNT):
        x = MARGIN_PX
        while True:
            word = sample_word(text, rng)
            if x + font.getlength(word) > PAGE_WIDTH_PX - MARGIN_PX:
                break
            ImageDraw.Draw(image).text(
                (x, (line + 1) * LINE_PITCH_PX), word, 255, font, anchor="ls"
            )
            x += font.getlength(word) + size * rng.uniform(0.25, 0.6)
    shape = image.height, image.width
    map_y, map_x = (
        grid
        + generate_smooth_noise(rng, shape, 0.4 * size, 0.04 * size)
        + generate_smooth_noise(rng, shape, 2 * size, 6)
        for grid in np.indices(shape, np.float32)
    )
    warped = cv2.remap(np.asarray(image), map_x, map_y, cv2.INTER_LINEAR)
    skeleton = skeletonize(cv2.GaussianBlur(warped, (0, 0), 1) > 70)
    distance = cv2.distanceTransform((~skeleton).view(np.uint8), cv2.DIST_L2, 5)
    ink_mask = cv2.GaussianBlur(distance, (0, 0), 0.8) < 2 + generate_smooth_noise(
        rng, shape, 15, 0.35
    )
    return np.where(ink_mask, 0, 255).astype(np.uint8)


def resynthesize_pages(
    directory: Path, rng: np.random.Generator
) -> Iterator[tuple[str, str, np.ndarray]]:
    """Yield (manifest name, writer, pixels) for one page per CSAFE writer and script."""
    paths = {path.name.split("_")[0]: path for path in sorted(directory.glob("*_p[LW]*.png"))}
    for writer, path in paths.items():
        glyphs = extract_glyphs(next(analyse_file(path)).page_layout)
        for manifest, alphabet in (("like", LATIN), ("near", PSEUDO_CYRILLIC)):
            if lines := list(synthesize_lines(glyphs, alphabet, LINE_COUNT, rng)):
                yield manifest, writer, np.where(np.vstack(lines), 0, 255).astype(np.uint8)


def write_script_pages(output_directory: Path, csafe_directory: Path, font_directory: Path) -> None:
    """Write the pages and their manifests like.csv, near.csv and unlike.csv."""
    output_directory.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    manifests = {name: [("file", "writer", "split")] for name in ("like", "near", "unlike")}
    rendered_pages = (
        (manifest, font.stem, render_page(font, text, rng))
        for manifest, font, text in list_page_specs(font_directory)
    )
    all_pages = chain(rendered_pages, resynthesize_pages(csafe_directory, rng))
    for index, (manifest, writer, pixels) in enumerate(all_pages):
        name = f"{manifest}-{writer}-{index}.png"
        Image.fromarray(pixels).save(output_directory / name, dpi=(DPI, DPI))
        manifests[manifest].append((name, writer, "fit"))
    for manifest, rows in manifests.items():
        with (output_directory / f"{manifest}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)
