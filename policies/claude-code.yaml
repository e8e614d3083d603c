# Claude Code, working in one project.
version: 1
extends: [default]
unenforceable: report

files:
  read:
    # It lists the home folder, and each folder on the way to the workspace.
    - path: ["~", "{..,../..,../../..}/{.,../../..,../../../../../..,../../../../../../../../..}"]
      recursive: false
    - ~/.config/anthropic
    - /etc/{claude-code,machine-id}
    - /proc/{*/stat,sys/kernel/arch,sys/vm/mmap_min_addr}
  write:
    - ~/{.claude,.cache/claude-cli-nodejs}
    - ~/.claude.json{,.lock,.tmp.*,.backup*}
    - /proc/self/coredump_filter
  read_only:
    # What later sessions would obey or run. It rewrites ~/.claude.json at every start.
    - ~/.claude/{CLAUDE.md,agents,commands,rules,skills,output-styles,workflows,local}
    - {path: ~/.claude/plugins/*, except: ~/.claude/plugins/store}
  hide:
    # Other projects' transcripts and memory.
    - path: ~/.claude/projects/*
      except: ~/.claude/projects/${WORKSPACE_SLUG}{,--claude-worktrees-*}

exec:
  allow:
    - ~/{.local/share/claude,.claude/local}
    - ~/{.npm-global,.local,.nvm/versions/node/*}/lib/node_modules/@anthropic-ai
    - ~/.nvm/versions/node/*/bin/node

network:
  allow:
    - api.anthropic.com:443
    - platform.claude.com:443   # to renew a login
    - unix:${TMPDIR}/cc-socks

env:
  keep: [ANTHROPIC_*, CLAUDE_CODE_*, DISABLE_AUTOUPDATER, DISABLE_ERROR_REPORTING, DISABLE_TELEMETRY]
