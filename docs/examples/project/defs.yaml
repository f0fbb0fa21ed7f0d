type: judge_pipeline.dagster.JudgeComponent
attributes:
  name: manners
  upstream: answers # an asset's key, or a dataset file
  settings:
    criteria:
      - name: Polite
        prompt: "Is this reply polite?\n{{output}}\nAnswer YES or NO."
        choices: { "YES": 1, "NO": 0 }
