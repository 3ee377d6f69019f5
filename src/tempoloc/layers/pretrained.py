"""Pretrained networks of transformers, from the hub or a folder. They never run code or pickles of their own."""

from typing import Any

from safetensors import SafetensorError

from tempoloc.core.errors import TempolocError

#: The mean and the spread of ImageNet's colours, on a scale of 0 to 1.
IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


def from_hub(kind: Any, source: str, model_type: str | None = None, cure: str = "", **options: Any) -> Any:
    """`kind.from_pretrained(source)`, quietly. With `model_type`, a model of another type is refused."""
    from transformers import AutoConfig
    from transformers.utils import logging

    logging.disable_progress_bar()
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        found = model_type and AutoConfig.from_pretrained(source, trust_remote_code=False).model_type
        if found != model_type:
            raise TempolocError(f"{source} is a model of the type '{found}', but a '{model_type}' is needed.")
        return kind.from_pretrained(source, trust_remote_code=False, **options)
    except (OSError, ValueError, ImportError, SafetensorError) as error:
        reason = str(error).strip().splitlines()[0][:200]
        raise TempolocError(
            f"Cannot load {source} ({reason}). It must be a folder or a model on huggingface.co, with safetensors "
            f"weights. Go online for the first run{cure}."
        ) from error
    finally:
        logging.set_verbosity(verbosity)
