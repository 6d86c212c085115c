import runpy

runpy.run_module("benchmarks.measuring", run_name="__main__", alter_sys=True)
