"""Fine-tunes a small Llama with LoRA through the Trainer, and indexes with many repeats.

With an argument, it writes there the kernels that torch.profiler finds under each operator.
"""

import collections
import json
import sys

import torch
from peft import LoraConfig, get_peft_model
from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainingArguments


class Repeated(torch.nn.Module):
    def __init__(self, norm):
        super().__init__()
        self.norm = norm

    def forward(self, hidden):
        rows = torch.zeros(4096, dtype=torch.long, device=hidden.device)
        picked = hidden.flatten(0, 1)[rows]  # the slow indexing
        return self.norm(hidden + picked.mean(0))


sizes = {"hidden_size": 256, "intermediate_size": 512, "num_attention_heads": 4}
model = LlamaForCausalLM(LlamaConfig(num_hidden_layers=4, vocab_size=1000, **sizes))
model.model.norm = Repeated(model.model.norm)
model = get_peft_model(model, LoraConfig(task_type="CAUSAL_LM"))
data = [{"input_ids": row, "labels": row} for row in torch.randint(1000, (64, 128))]
settings = TrainingArguments("out", num_train_epochs=1, report_to=[], save_strategy="no")
trainer = Trainer(model=model, train_dataset=data, args=settings)

if sys.argv[1:]:
    with torch.profiler.profile() as profile:
        trainer.train()
    found = collections.Counter(
        (event.name, kernel.name) for event in profile.events() for kernel in event.kernels
    )
    with open(sys.argv[1], "w") as file:  # noqa: PTH123
        json.dump([[*key, count] for key, count in found.items()], file)
else:
    trainer.train()
