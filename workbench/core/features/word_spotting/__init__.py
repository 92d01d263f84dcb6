"""Query-by-example word spotting: finding a word or letter sequence by its shape."""
