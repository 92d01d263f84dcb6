"""Font lists and random words for rendering. `package.json` pins each font's version."""

from pathlib import Path

from tools.training.ink.canvas import Rng, choose_random

PRINT_FONTS = """
    abril-fatface alfa-slab-one anton arimo bodoni-moda caladea carlito cinzel comic-neue
    courier-prime cousine doto eb-garamond fredoka gelasio im-fell-english josefin-sans lato
    libre-baskerville lobster montserrat nanum-gothic noto-naskh-arabic noto-sans-arabic
    noto-sans-bengali noto-sans-devanagari noto-sans-hebrew noto-sans-kannada noto-sans-sc
    noto-sans-tamil noto-sans-thai noto-serif-sc old-standard-tt open-sans oswald pinyon-script
    poiret-one pt-sans-narrow pt-serif quicksand raleway roboto roboto-slab saira-stencil-one
    share-tech-mono special-elite stix-two-text tinos unifrakturmaguntia vt323
"""
TYPEWRITER_FONTS = ("courier-prime", "cousine", "special-elite")
HANDWRITING_FONTS = """
    allura annie-use-your-telescope architects-daughter aref-ruqaa bad-script caveat
    cedarville-cursive chilanka covered-by-your-grace dancing-script gloria-hallelujah gochi-hand
    great-vibes herr-von-muellerhoff homemade-apple indie-flower kalam liu-jian-mao-cao long-cang
    mansalva marck-script monsieur-la-doulaise mr-de-haviland ms-madi nanum-pen-script neucha
    noto-nastaliq-urdu oooh-baby playpen-sans reenie-beanie rock-salt sacramento schoolbell
    shadows-into-light swanky-and-moo-moo whisper zhi-mang-xing
"""
# These scripts have few handwriting fonts, so their print fonts are skeletonised and restroked too.
SKELETONIZED_FONTS = """
    noto-naskh-arabic noto-sans-arabic noto-sans-bengali noto-sans-devanagari noto-sans-hebrew
    noto-sans-kannada noto-sans-tamil noto-sans-thai
"""
ICON_CODE_POINTS = {
    "material-icons-outlined-latin": range(0xE84D, 0xE900),
    "noto-emoji-emoji": range(0x1F330, 0x1F4FC),
}


def _build_character_range(first: int, last: int) -> str:
    return "".join(map(chr, range(first, last + 1)))


# For each Fontsource subset: base letters, and the characters that may follow one.
ALPHABETS = {
    "latin": ("tttnnnssshhrrrddllccmmwffggyppbvkjxqzeao", "eeeaaooiiu"),
    "cyrillic": ("бвгджзклмнпрстфхцчшщнтср", "аеиоуыяюео"),
    "arabic": ("ابتثجحخدذرزسشصضطعغفقكلمنهوي", "الويمن"),
    "hebrew": (_build_character_range(0x5D0, 0x5EA), "וי"),
    "devanagari": (
        _build_character_range(0x915, 0x928) + _build_character_range(0x92A, 0x930),
        _build_character_range(0x93E, 0x942),
    ),
    "bengali": (
        _build_character_range(0x995, 0x9A8) + _build_character_range(0x9AA, 0x9B0),
        _build_character_range(0x9BE, 0x9C2),
    ),
    "kannada": (
        _build_character_range(0xC95, 0xCA8) + _build_character_range(0xCAA, 0xCB0),
        _build_character_range(0xCBE, 0xCC2),
    ),
    "tamil": ("கஙசஞடணதநபமயரலவழளறன", _build_character_range(0xBBE, 0xBC2)),
    "malayalam": (_build_character_range(0xD15, 0xD28), _build_character_range(0xD3E, 0xD42)),
    "thai": (_build_character_range(0xE01, 0xE2E), _build_character_range(0xE32, 0xE39)),
    "korean": ("가나다라마바사아자하한국말을는이고서정성경은년동", "의에도리기"),
    "chinese-simplified": (
        "的是不了在人有我他这个们中来上大为和国地到以说时要就出会",
        "可也你对生能",
    ),
}
_PRINT_STYLES = ("200-normal", "300-normal", "400-normal", "400-italic", "700-normal", "700-italic")


def find_font_files(directory: Path, families: str, is_print: bool) -> list[tuple[Path, str]]:
    """Return (path, script) for each font file of `families` that npm put in `directory`."""
    files = []
    for family in families.split():
        package = directory / "node_modules" / "@fontsource" / family
        if not package.is_dir():
            raise SystemExit(f"{package} is missing. Run `npm install` in {directory}.")
        for script in ALPHABETS:
            if script == "latin" and family.startswith("noto"):
                continue
            has_styles = is_print and script != "cyrillic"
            for style in _PRINT_STYLES if has_styles else ("400-normal",):
                if (path := package / "files" / f"{family}-{script}-{style}.woff").exists():
                    files.append((path, script))
    return files


def generate_word(rng: Rng, script: str, is_uppercase: bool) -> str:
    """Return random syllables of `script`, or occasionally a number, date or equation."""
    if script == "latin" and rng.random() < 0.17:
        a, b, c = (rng.integers(10 ** rng.integers(1, 4)) for _ in range(3))
        number_formats = (
            f"{a}",
            f"{a}{b}{c}",
            f"{a}/{b}/{c}",
            f"${a}.{b}",
            f"({a})",
            f"{a}-{b}",
            f"={a}%",
        )
        return choose_random(rng, (*number_formats, "  ".join(f"{a}{b}"), f"{a} + {b} = {c}"))
    letters, followers = ALPHABETS[script]
    word = "".join(
        choose_random(rng, letters) + (choose_random(rng, followers) if rng.random() < 0.6 else "")
        for _ in range(rng.integers(1, 6))
    )
    if script == "latin" and rng.random() < 0.2:
        word += choose_random(rng, "..,,:;!?")
    return word.upper() if is_uppercase else word.capitalize() if rng.random() < 0.3 else word
