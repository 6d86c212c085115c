import runpy

runpy.run_module("generators.planted_wiki", run_name="__main__", alter_sys=True)
