"""From columns to features: roles, missing values, scaling and categories."""
