import signal

import pytest

pytest.register_assert_rewrite("support.origin_checks")

# A shell's background job ignores these, and the programs that tests start would inherit that.
for number, action in {
    signal.SIGINT: signal.default_int_handler,
    signal.SIGQUIT: signal.SIG_DFL,
}.items():
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, action)
