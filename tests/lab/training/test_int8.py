import torch

from halfbeat.lab.training.int8 import Int8Matrix


def test_the_product_and_its_gradient_are_close_to_the_exact_ones():
    torch.manual_seed(0)
    weight, x = torch.randn(96, 64) * torch.rand(96, 1), torch.randn(2, 20, 64, requires_grad=True)
    products = x @ weight.T, Int8Matrix.of(weight).linear(x)
    gradients = [torch.autograd.grad(each.square().sum(), x)[0] for each in products]
    for exact, rounded in (products, gradients):
        assert 0 < (exact - rounded).norm() / exact.norm() < 0.03
