input: general_qa # a bundled sample
provider: mock
experiment: demo
run_name: v1
