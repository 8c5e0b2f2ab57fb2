"""Steps of real models, for the workers of the benchmarks. Each step ends with a sync."""

import torch

HAS_GPU = torch.cuda.is_available()


def resnet(batch=256):
    import torchvision

    model = torchvision.models.resnet50().to(memory_format=torch.channels_last)
    images = torch.randn(batch, 3, 224, 224).to(memory_format=torch.channels_last)
    labels = torch.randint(1000, (batch,))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9)
    return training(
        model, optimizer, lambda: torch.nn.functional.cross_entropy(model(images), labels)
    )


def fine_tune(batch=64):
    from transformers import BertConfig, BertForSequenceClassification

    model = BertForSequenceClassification(BertConfig())
    tokens, labels = torch.randint(1000, (batch, 512)), torch.randint(2, (batch,))
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5)
    return training(model, optimizer, lambda: model(tokens, labels=labels).loss)


# At the full batch a process takes 12 GB or more, and several of them share one GPU.
def resnet_128():
    return resnet(128)


def fine_tune_16():
    return fine_tune(16)


def lora_fine_tune():
    from peft import LoraConfig, get_peft_model
    from transformers import BertConfig, BertForSequenceClassification

    model = BertForSequenceClassification(BertConfig())
    model = get_peft_model(model, LoraConfig(task_type="SEQ_CLS"))
    tokens, labels = torch.randint(1000, (8, 32)), torch.randint(2, (8,))
    optimizer = torch.optim.AdamW([each for each in model.parameters() if each.requires_grad])
    return training(model, optimizer, lambda: model(input_ids=tokens, labels=labels).loss)


def small_encoder():
    with torch.device("cpu"):
        layer = torch.nn.TransformerEncoderLayer(8, 2, 8, 0.0, "gelu", batch_first=True)
        model = torch.nn.TransformerEncoder(layer, 12)
        tokens = torch.randn(1, 4, 8)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    return training(model, optimizer, lambda: model(tokens).mean())


def graph_replay():
    from transformers import GPT2Config, GPT2LMHeadModel

    blocks = GPT2LMHeadModel(GPT2Config()).half().eval().transformer.h
    model = torch.nn.Sequential(*(block.mlp for block in blocks))
    hidden = torch.randn(1, 16, 768).half()
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad():
        model(hidden)
        with torch.cuda.graph(graph):
            model(hidden)

    def step():
        graph.replay()
        torch.cuda.synchronize()

    step.model = model, hidden
    return step


def tiny_kernels():
    from transformers import GPT2Config, GPT2LMHeadModel

    model = GPT2LMHeadModel(GPT2Config()).half().eval()
    tokens = torch.randint(1000, (1, 16))

    @torch.no_grad()
    def step():
        model(tokens, use_cache=False)
        torch.cuda.synchronize()

    return step


def training(model, optimizer, get_loss):
    def step():
        with torch.autocast("cuda", torch.bfloat16, enabled=HAS_GPU):
            loss = get_loss()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        loss.item()

    step.model = model
    return step


def warm(name: str):
    with torch.device("cuda" if HAS_GPU else "cpu"):
        step = globals()[name]()
    for _ in range(5):
        step()
    return step
