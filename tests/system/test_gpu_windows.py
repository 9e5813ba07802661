"""Windows in device memory, and device buffers as origins: tests/support/window_trial.h."""


def test_random_epochs_give_what_a_serial_model_does(gpu):
    gpu.run(3, "windows", 1, 20)


def test_random_epochs_give_the_same_across_hosts(on_two_hosts):
    on_two_hosts("ipc", "windows", 2, 12, size=3)
