# Work in one project: edit, build, test and commit, with no outside network.
version: 1
extends: [base]
unenforceable: report

files:
  read:
    - ~/{.gitconfig,.gitignore,.gitignore_global,.config/git/config,.config/git/ignore}
    - ~/{.config/git/attributes,.inputrc,.terminfo}
    - ${GIT_SHARED}
    # In a subfolder of a checkout, git can look but not commit.
    - ${GIT_OUTER}
    - {path: "${GIT_OUTER_FOLDERS}/{.,.gitignore,.gitattributes}", recursive: false}
  write:
    - .
    # Under `run`, these two are the run's own.
    - /tmp
    - /dev/shm
    - ~/.npm
    # A linked worktree commits into the main checkout's git folder, but not its config or hooks.
    - ${GIT_WORKTREE}
    - ${GIT_SHARED}/{objects,refs,reftable,logs,rr-cache,lfs,packed-refs*,shallow*}
    - ${GIT_SHARED}/{gc.*,info/refs*,HEAD.lock,worktrees/*/HEAD.lock}   # git gc
  read_only:
    # What would run later, outside the sandbox. `git init` may still make the folder and samples.
    - path: ["{.,**}/.git/hooks", .git/modules/**/hooks, "${GIT_SHARED}/hooks"]
      except:
        path:
          - "**/.git/hooks/{.,*.sample,.*.sample.*}"   # the last is rsync's, while it copies
          - ".git/modules/**/hooks/{.,*.sample}"
        recursive: false
    - ${GIT_WORKTREE}/{gitdir,commondir}
    - "{.,~}/.claude/{settings.json,settings.local.json,hooks}"
    - .claude/{commands,agents,skills,rules,output-styles,workflows,scheduled_tasks.json}
    - "{.,~}/{.mcp.json,.cursor/{mcp,hooks}.json}"
    - ~/{.codex/config.toml,.gemini/settings.json}
    # The folders themselves may be made, as Codex's own sandbox does.
    - {path: "{.codex,.agents,.gemini}/*", except: .gemini/worktrees}
    - "{.claude-plugin,.cursor-plugin}/marketplace.json"
    - ~/{.gitconfig,.config/git,.npm/_npx}
  repositories: [., "${GIT_WORKTREE}", "${GIT_SHARED}"]
  hide:
    # A folder of such a name is often a virtual environment.
    - path: [.env, .env.local, "**/.env{,.*,-*,_*,~}"]
      recursive: false
      except:
        - "**/node_modules"
        - "**/.env*.{example,sample,template,dist}"
        - "**/.env{.defaults,.schema,.d.ts,{-,_}{example,sample}}"
  deny:
    - {path: ~/.ssh, except: ~/.ssh/known_hosts}
    - ~/{.aws,.azure,.kube,.gnupg,.password-store,.docker/config.json,.config/gcloud,.config/gh}
    - ~/{.netrc,.npmrc,.pypirc,.pgpass,.git-credentials,.config/git/credentials,.cargo/credentials*}

exec:
  allow: [.]
