"""What runs inside the user's pytest process.

It is loaded there under a private name, since the project may have a `harness` of its own. So it imports our
other modules relatively, and only those that need nothing but the standard library. Functions that tests
like to mock, such as `os.getpid`, are imported by name, so that we keep the real ones.
"""
