"""Language models. Cheap to import: the SDKs and the price list load when first used."""

from longdive.adapters.models.calling import Models
from longdive.adapters.models.choice import check_model_names, choose_models

__all__ = ["Models", "check_model_names", "choose_models"]
