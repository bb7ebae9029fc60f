"""The command line, held at one point so that a fault strikes exactly there.

The point is an audit event whose arguments hold a text, or "thread": another thread's call into a file.
"""

import sys
import threading
import time
from itertools import count
from pathlib import Path

from nadakata.cli.main import main


def hold(marker, event, text, skip):
    passed = count()

    def reach(where):
        if text in where and next(passed) == int(skip):
            Path(marker).touch()
            while Path(marker).exists():
                time.sleep(0.01)

    if event == "thread":
        threading.setprofile(lambda frame, *_: reach(frame.f_code.co_filename))
    else:
        sys.addaudithook(lambda name, given: name == event and reach(repr(given[:2])))


if __name__ == "__main__":
    hold(*sys.argv[1:5])
    del sys.argv[1:5]
    main()
