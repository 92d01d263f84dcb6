"""Commands that fit the files in resources/."""
