input: docs/examples/general_qa_v2.jsonl # the same tasks: seven answers got worse, and one better
provider: mock
experiment: demo
run_name: v2
baseline: demo/v1
report: .llm_judge/demo.html
