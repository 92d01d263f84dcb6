"""Write resources/reader/words.txt from SymSpell's English frequency dictionary.

python -m tools.training.reader.lexicon frequency_dictionary_en_82_765.txt

That file is in the package symspellpy 6.10.1. resources/reader/NOTICE.txt has its credits.
"""

import sys
from collections import Counter
from pathlib import Path

from workbench.core.utils.resources import get_resource_path

_MAX_WORDS, _COUNT_DIVISOR = 50_000, 10_000
# These titles are frequent in letters but missing from the dictionary. They get a common word's
# count.
_TITLE_COUNTS = {"mr": 50_000_000, "dr": 50_000_000}


def main() -> None:
    fields = Path(sys.argv[1]).read_text("utf-8-sig").split()
    counts = Counter(dict(zip(fields[::2], map(int, fields[1::2]), strict=True)) | _TITLE_COUNTS)
    rows = (
        f"{word} {count // _COUNT_DIVISOR}\n"
        for word, count in sorted(counts.most_common(_MAX_WORDS))
    )
    get_resource_path("reader", "words.txt").write_text("".join(rows), "utf-8", newline="\n")


if __name__ == "__main__":
    main()
