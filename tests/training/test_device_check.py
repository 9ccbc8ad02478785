import kaggle_digits as kd
from kaggle_digits.backend.devices import Device, choose_device
from kaggle_digits.training.device_check import check_device, load_checked_recipe
from kaggle_digits.training.optimizers import Optimizer


def test_doctor_trains_and_reports_the_speed(practice_workspace):
    diagnostics = kd.doctor(workspace=practice_workspace)
    assert diagnostics["images_per_second"] > 0
    assert diagnostics["loss_check"]["matches"]
    assert diagnostics["loss_check"]["loss"] < 2
    assert diagnostics["advice"] == []


def test_a_device_that_does_not_update_the_weights_is_detected(monkeypatch):
    recipe = load_checked_recipe().changed({"network": [], "device": "cpu", "precision": "float32"})
    faulty_device = Device("cpu", "Faulty", choose_device(recipe).xla, "float32")
    apply_gradients = Optimizer.apply_gradients

    def skip_first_update(self, weights, optimizer_state, *arguments):
        monkeypatch.setattr(Optimizer, "apply_gradients", apply_gradients)  # The CPU's program is traced second.
        return weights, optimizer_state

    monkeypatch.setattr(Optimizer, "apply_gradients", skip_first_update)
    check = check_device(recipe, faulty_device)
    assert check.cpu_loss < check.loss
    assert not check.matches_cpu
