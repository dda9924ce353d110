"""The routes by which `auc`, `metrics` and `compare` answer a request."""
