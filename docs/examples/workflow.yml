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
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # the pull request's merge commit, and its parents
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install
        run: pip install "judge-pipeline[postgres] @ git+${{ vars.JUDGE_PIPELINE_REPOSITORY }}"
      - name: Require the secrets
        if: env.OPENAI_API_KEY == '' || env.JUDGE_DB_PATH == ''
        run: |
          if git diff --quiet HEAD^1 HEAD -- evals/qa.jsonl; then
            echo "The outputs are unchanged, so there is nothing to judge."
          else
            echo "The outputs changed, and a fork gets no secrets. A maintainer must push this change to a branch here."
            exit 3
          fi
      - name: Judge the base branch's outputs
        if: env.OPENAI_API_KEY != '' && env.JUDGE_DB_PATH != ''
        run: |
          BASE=$(git rev-parse HEAD^1) # what was merged into; the event's base.sha can be older
          git show "$BASE:evals/qa.jsonl" > base.jsonl
          llm-judge batch --input base.jsonl --experiment qa --run-name "$BASE"
      - name: Judge this change's outputs, and gate
        if: env.OPENAI_API_KEY != '' && env.JUDGE_DB_PATH != ''
        run: >
          llm-judge batch --input evals/qa.jsonl --experiment qa --run-name "$GITHUB_SHA"
          --baseline "qa/$(git rev-parse HEAD^1)" --fail-on-regression --report report.html --junit junit.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: judge-report
          path: |
            report.html
            junit.xml
