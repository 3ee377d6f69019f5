"""Tiny networks with random weights, saved as their published relatives are."""

import json

import torch
import transformers

PREPARATION = {"size": {"height": 32, "width": 32}, "image_mean": [0.1, 0.2, 0.3], "image_std": [0.5, 0.4, 0.6]}
SIZES = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
VISION = SIZES | {"image_size": 32, "patch_size": 16}


def saved(model, folder):
    model.save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(
        json.dumps({"image_processor_type": "ViTImageProcessor"} | PREPARATION)
    )
    return model.eval()


def resnet(folder):
    torch.manual_seed(0)
    config = transformers.ResNetConfig(
        embedding_size=16, hidden_sizes=[16, 16, 24], depths=[1, 1, 1], layer_type="basic"
    )
    return saved(transformers.ResNetModel(config), folder)


def xclip(folder):
    torch.manual_seed(0)
    over_frames = {f"mit_{key}": value for key, value in SIZES.items()} | {"num_frames": 4}
    text = SIZES | {"vocab_size": 60, "bos_token_id": 52, "eos_token_id": 53}
    config = transformers.XCLIPConfig(text_config=text, vision_config=VISION | over_frames, projection_dim=16)
    letters = [chr(code) + ending for ending in ("", "</w>") for code in range(97, 123)]
    vocabulary = {word: number for number, word in enumerate([*letters, "<|startoftext|>", "<|endoftext|>"])}
    transformers.CLIPTokenizer(vocab=vocabulary, merges=[]).save_pretrained(folder)
    return saved(transformers.XCLIPModel(config), folder)
