# Codex, working in one project. A file that extends this one must repeat `nested_sandboxes`.
version: 1
extends: [default]
unenforceable: report

process:
  nested_sandboxes: allow   # its own sandbox is bubblewrap

files:
  read:
    - /etc/codex
    - ~/.agents
    # bubblewrap opens each folder on the way to the workspace. This lists them, and no more.
    - path: "{..,../..,../../..}/{.,../../..,../../../../../..,../../../../../../../../..}"
      recursive: false
  write: [~/.codex]
  read_only:
    # What later sessions would obey or run.
    - ~/.codex/{AGENTS.md,AGENTS.override.md,hooks.json,environments.toml,agents,prompts,rules}
    - ~/.codex/{.env,*.config.toml,packages,plugins}
    - {path: ~/.codex/skills/*, except: ~/.codex/skills/.system}

exec:
  allow:
    - ~/{.npm-global,.local,.nvm/versions/node/*}/lib/node_modules/@openai
    - ~/.nvm/versions/node/*/bin/node

network:
  allow:
    - api.openai.com:443
    - chatgpt.com:443       # with a ChatGPT login
    - auth.openai.com:443   # to renew that

env:
  keep: [OPENAI_API_KEY, OPENAI_BASE_URL, CODEX_API_KEY]
