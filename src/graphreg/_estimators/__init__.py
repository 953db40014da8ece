"""The scikit-learn estimators. Only this package imports scikit-learn, and only when first used."""
