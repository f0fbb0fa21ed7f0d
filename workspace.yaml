load_from:
  - python_module:
      module_name: judge_pipeline.definitions
      location_name: judge_pipeline
