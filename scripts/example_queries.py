import runpy

runpy.run_module("examples.queries", run_name="__main__", alter_sys=True)
