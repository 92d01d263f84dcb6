"""Results reported in the two baseline papers."""

from workbench.core.identification.methods.baselines.one_vs_rest import Svm

# Porwal et al., Table 1: accuracy in each of four folds and its mean, by dimension h.
PORWAL_RESULTS = {
    "Baseline": (71.00, 80.02, 80.13, 85.44, 79.14),
    "10": (71.67, 82.38, 80.23, 88.41, 80.67),
    "30": (72.62, 82.15, 80.33, 86.93, 80.50),
    "50": (72.52, 82.75, 80.62, 87.02, 80.72),
    "70": (72.81, 83.26, 80.52, 86.73, 80.83),
    "93": (73.67, 83.67, 80.91, 87.12, 81.34),
}

# Saranya and Vijaya, Tables I to III: accuracy and training time in seconds.
SARANYA_RESULTS = {
    Svm("linear", 0.5): (62.50, 0.01),
    Svm("linear", 1): (65.10, 0.01),
    Svm("linear", 5): (70.83, 0.02),
    Svm("linear", 10): (70.31, 0.02),
    Svm("linear", 15): (75.00, 0.01),
    Svm("linear", 20): (70.65, 0.03),
    Svm("linear", 25): (69.27, 0.01),
    Svm("linear", 30): (68.75, 0.04),
    Svm("linear", 35): (73.95, 0.02),
    Svm("linear", 40): (71.35, 0.03),
    Svm("linear", 45): (77.60, 0.01),
    Svm("linear", 50): (73.43, 0.02),
    Svm("polynomial", 0.5, degree=1): (78.12, 1.18),
    Svm("polynomial", 0.5, degree=2): (93.75, 0.77),
    Svm("polynomial", 0.5, degree=3): (91.66, 2.90),
    Svm("polynomial", 0.5, degree=4): (93.85, 0.76),
    Svm("polynomial", 1, degree=1): (66.66, 1.58),
    Svm("polynomial", 1, degree=2): (72.91, 2.35),
    Svm("polynomial", 1, degree=3): (94.07, 2.26),
    Svm("polynomial", 1, degree=4): (93.22, 0.96),
    Svm("polynomial", 5, degree=1): (71.87, 1.79),
    Svm("polynomial", 5, degree=2): (78.64, 2.02),
    Svm("polynomial", 5, degree=3): (94.27, 3.49),
    Svm("polynomial", 5, degree=4): (91.69, 1.52),
    Svm("rbf", 0.5, gamma=0.5): (84.37, 0.04),
    Svm("rbf", 0.5, gamma=1): (89.58, 0.03),
    Svm("rbf", 0.5, gamma=1.5): (91.10, 0.04),
    Svm("rbf", 0.5, gamma=2): (92.18, 0.04),
    Svm("rbf", 0.5, gamma=2.5): (91.19, 0.05),
    Svm("rbf", 0.5, gamma=3): (91.05, 0.04),
    Svm("rbf", 1, gamma=0.5): (84.65, 0.06),
    Svm("rbf", 1, gamma=1): (89.15, 0.08),
    Svm("rbf", 1, gamma=1.5): (91.14, 0.06),
    Svm("rbf", 1, gamma=2): (92.08, 0.07),
    Svm("rbf", 1, gamma=2.5): (91.66, 0.06),
    Svm("rbf", 1, gamma=3): (91.86, 0.06),
    Svm("rbf", 5, gamma=0.5): (78.12, 0.14),
    Svm("rbf", 5, gamma=1): (89.40, 0.12),
    Svm("rbf", 5, gamma=1.5): (91.14, 0.06),
    Svm("rbf", 5, gamma=2): (92.28, 0.08),
    Svm("rbf", 5, gamma=2.5): (91.66, 0.07),
    Svm("rbf", 5, gamma=3): (91.69, 0.06),
}
