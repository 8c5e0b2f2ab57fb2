"""Steps of real models, for the workers of the benchmarks. Each step ends with a sync."""

import torch


def resnet():
    import torchvision

    model = torchvision.models.resnet50().to(memory_format=torch.channels_last)
    images = torch.randn(256, 3, 224, 224).to(memory_format=torch.channels_last)
    labels = torch.randint(1000, (256,))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9)
    return training(optimizer, lambda: torch.nn.functional.cross_entropy(model(images), labels))


def fine_tune():
    from transformers import BertConfig, BertForSequenceClassification

    model = BertForSequenceClassification(BertConfig())
    tokens, labels = torch.randint(1000, (64, 512)), torch.randint(2, (64,))
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5)
    return training(optimizer, lambda: model(tokens, labels=labels).loss)


def tiny_kernels():
    from transformers import GPT2Config, GPT2LMHeadModel

    model = GPT2LMHeadModel(GPT2Config()).half().eval()
    tokens = torch.randint(1000, (1, 16))

    @torch.no_grad()
    def step():
        model(tokens, use_cache=False)
        torch.cuda.synchronize()

    return step


def training(optimizer, get_loss):
    def step():
        with torch.autocast("cuda", torch.bfloat16):
            loss = get_loss()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        loss.item()

    return step


def warm(name: str):
    with torch.device("cuda"):
        step = globals()[name]()
    for _ in range(5):
        step()
    return step
