"""Classification of pixels as handwriting, rules, print or marks with the ink network."""
