"""The model's one error. It stands alone so that the command line can name it without loading numpy."""


class ModelError(ValueError):
    """Input that the model does not define."""
