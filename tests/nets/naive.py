"""The networks again, in PyTorch."""


def tensors(torch, parameters):
    return {
        name: torch.tensor(array, dtype=torch.float64, requires_grad=True)
        for name, array in parameters.export().items()
    }


def forward(torch, weights, x, activation="relu", name="layer"):
    def stack(prefix, x):
        index = 0
        while f"{prefix}{index}.weight" in weights:
            name = f"{prefix}{index}"
            x = x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]
            if f"{name}.gain" in weights:
                x = torch.nn.functional.layer_norm(
                    x, x.shape[1:], weights[f"{name}.gain"][0], weights[f"{name}.shift"][0]
                )
            x, index = getattr(torch, activation)(x), index + 1
        return (
            x @ weights[f"{prefix}_out.weight"] + weights[f"{prefix}_out.bias"]
            if f"{prefix}_out.bias" in weights
            else x
        )

    x = stack(name, torch.as_tensor(x, dtype=torch.float64))
    if "value_out.bias" not in weights:
        return x
    value = stack("value", x)[:, None]
    advantage = stack("advantage", x).reshape(len(x), -1, value.shape[-1])
    return (value + advantage - advantage.mean(1, keepdim=True)).flatten(1)
