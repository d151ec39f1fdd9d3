"""The paper's three classifiers, as scikit-learn style estimators.

scikit-learn's defaults define each model, and the tests compare each with its counterpart there.
"""
