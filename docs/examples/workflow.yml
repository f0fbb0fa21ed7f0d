name: Judge
on: pull_request

jobs:
  judge:
    runs-on: ubuntu-latest
    env:
      JUDGE_PROVIDER: openai
      JUDGE_MODEL: gpt-6-luna
      OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      JUDGE_DB_PATH: ${{ secrets.JUDGE_DB_PATH }} # a Postgres URL
      BASE: ${{ github.event.pull_request.base.sha }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install
        run: pip install "judge-pipeline[postgres] @ git+${{ vars.JUDGE_PIPELINE_REPOSITORY }}"
      - name: Judge the base branch's outputs
        run: |
          git show "$BASE:evals/qa.jsonl" > base.jsonl
          llm-judge batch --input base.jsonl --experiment qa --run-name "$BASE"
      - name: Judge this change's outputs, and gate
        run: >
          llm-judge batch --input evals/qa.jsonl --experiment qa --run-name "$GITHUB_SHA"
          --baseline "qa/$BASE" --fail-on-regression --report report.html --junit junit.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: judge-report
          path: |
            report.html
            junit.xml
