"""Generates with torch.compile and a static cache. A second batch size compiles it again."""

import torch
from transformers import LlamaConfig, LlamaForCausalLM

device = "cuda" if torch.cuda.is_available() else "cpu"
sizes = {"hidden_size": 128, "intermediate_size": 256, "num_attention_heads": 4}
model = LlamaForCausalLM(LlamaConfig(num_hidden_layers=1, vocab_size=1000, **sizes))
model = model.to(device).eval()
options = {"cache_implementation": "static", "min_new_tokens": 8, "max_new_tokens": 8}
model.generate(torch.ones(1, 8, dtype=torch.long, device=device), **options)
model.generate(torch.ones(2, 8, dtype=torch.long, device=device), **options)  # the recompile
