import runpy

runpy.run_module("benchmarks.commands", run_name="__main__", alter_sys=True)
