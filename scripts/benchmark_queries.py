import runpy

runpy.run_module("benchmarks.queries", run_name="__main__", alter_sys=True)
