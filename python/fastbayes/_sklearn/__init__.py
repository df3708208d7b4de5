"""The estimators and the converter that `fastbayes.sklearn` makes public."""
