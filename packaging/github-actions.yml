# Runs every skill of a repository, and shows the findings under code scanning.
# Save it as .github/workflows/skills.yml, and set two repository variables: SKILLRUN_GIT_URL, from
# which skillrun is cloned, and SKILLRUN_COMMIT, the commit of it that you trust.
name: skills

on:
  push:
  pull_request:

permissions:
  contents: read
  security-events: write

jobs:
  skillrun:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install skillrun
        working-directory: ${{ runner.temp }}
        env:
          URL: ${{ vars.SKILLRUN_GIT_URL }}
          COMMIT: ${{ vars.SKILLRUN_COMMIT }}
        run: |
          git clone --no-checkout "$URL" skillrun
          git -C skillrun checkout --detach "$COMMIT"
          skillrun/dev package
          sudo apt-get install --yes ./skillrun/build/skillrun_*.deb

      - name: Run the skills
        run: |
          mkdir "$RUNNER_TEMP/runs"
          status=0 count=0
          while IFS= read -r -d '' file; do
            folder=${file%SKILL.md} run=$RUNNER_TEMP/runs/$((count += 1))
            sudo skillrun --policy strict --fail-on suspicious --out "$run" "./$folder" || status=1
            [ -e "$run/report.sarif" ] || continue
            # Its paths start at the skill; code scanning wants them from the top of the repository.
            jq --arg folder "$folder" '
              ($folder | split("/") | map(@uri) | join("/")) as $prefix
              | (.. | objects | select(.uriBaseId == "SKILL")) |= {uri: ($prefix + .uri)}
              | .runs[0].results[].partialFingerprints[] += ":" + $prefix
            ' "$run/report.sarif" >"$run.sarif"
          done < <(git ls-files -z ':(glob)**/SKILL.md')
          [ "$count" -gt 0 ] || { echo "There is no SKILL.md here."; exit 1; }
          # Code scanning takes one run for each tool.
          jq --slurp '
            [.[].runs[0]] as $runs | .[0] | .runs = [{
              tool: {driver: ($runs[0].tool.driver
                              | .rules = ([$runs[].tool.driver.rules[]] | unique_by(.id)))},
              results: [$runs[].results[] | del(.ruleIndex)]}]
          ' "$RUNNER_TEMP"/runs/*.sarif >"$RUNNER_TEMP/skills.sarif"
          exit "$status"

      - name: Upload the findings
        if: ${{ !cancelled() }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ runner.temp }}/skills.sarif
          category: skillrun
