"""The words that extraction knows."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TOPICS = {
    "auth": _words(
        """auth authn authz authenticate authenticated authenticating authentication authorisation authorization
        unauthorized login logout signin oauth oauth2 oidc jwt saml sso mfa 2fa rbac"""
    ),
    "deployment": _words(
        "deploy deploys deployed deploying deployment deployments redeploy rollout helm vercel heroku"
    ),
    "memory": _words("memory recall oom"),
    "ai": _words("ai llm llms gpt chatgpt openai anthropic claude copilot gemini ollama embeddings rag mcp"),
    "discord": _words("discord"),
    "osint": _words("osint shodan maltego reconnaissance whois"),
    "architecture": _words("architecture architectural microservice microservices monolith monorepo adr"),
    "infra": _words(
        "infra infrastructure terraform ansible kubernetes k8s kubectl docker dockerfile nginx aws gcp azure dns"
    ),
    "database": _words("database databases sql sqlite postgres postgresql psql mysql mongodb redis orm alembic prisma"),
    "testing": _words("tests testing pytest unittest jest vitest playwright cypress e2e flaky"),
    "performance": _words("performance latency throughput benchmark benchmarks profiler profiling bottleneck"),
    "security": _words("security vulnerability vulnerabilities cve xss csrf encryption tls"),
    "ci": _words("ci cicd jenkins circleci buildkite"),
}

TECHNOLOGIES = _words(
    """Airflow Android Ansible Anthropic AWS Azure BigQuery C# C++ ChatGPT Claude ClickHouse Cloudflare CMake Copilot
    CSS CUDA Cypress D3.js Datadog Debian Deno Django Docker DuckDB DynamoDB Elasticsearch ESLint Express.js FastAPI
    FFmpeg Firebase Firefox GCP Gemini Git GitHub GitLab Gradle Grafana GraphQL gRPC Gunicorn Haskell Heroku HTML iOS
    Java JavaScript Jenkins Jinja jQuery JSON Jupyter JWT Kafka Keycloak Kotlin Kubernetes LangChain Laravel Linux Lua
    macOS MariaDB Matplotlib MCP MongoDB mypy MySQL Neo4j NestJS Netlify Next.js nginx Node.js npm NumPy Nuxt.js OAuth
    Ollama OpenAI OpenAPI pandas PHP Playwright pnpm Podman PostgreSQL PowerShell Prisma Prometheus Pydantic pytest
    Python PyTorch RabbitMQ Redis Redux Scala SQL SQLAlchemy SQLite Supabase Svelte Tailwind TensorFlow Terraform
    Three.js TypeScript Ubuntu Uvicorn Vercel Vite Vitest Vue WebAssembly webpack WebSocket WordPress Xcode YAML
    Chart.js .NET"""
)
"""Recognised in any letter case."""

ALIASES = {
    "golang": "Go",
    "k8s": "Kubernetes",
    "nextjs": "Next.js",
    "nodejs": "Node.js",
    "postgres": "PostgreSQL",
    "python3": "Python",
    "react.js": "React",
    "sqlite3": "SQLite",
    "vscode": "VS Code",
    "vue.js": "Vue",
}

CAPITALISED_TECHNOLOGIES = _words(
    """Angular Bootstrap Bun Cargo Celery Chrome Dart Discord Electron Elixir Express Flask Flutter Helm Jest Maven
    Rails React Ruby Rust Safari Sentry Slack Snowflake Stripe Swift Windows"""
)
"""Names that are ordinary words in lower case."""

NOT_ACRONYMS = _words(
    """ABOUT ADD AFTER ALL ALSO ALTER AM AN AND ANY APP ARE ARG AS ASC ASK AT AVOID BAD BE BEGIN BEST BOTH BUG BUILD
    BUT BY CAN CASE CHECK CLASS CLEAN CLONE CMD CODE COPY COUNT DATA DATE DD DEBUG DESC DID DO DOES DON DONE DONT DOWN
    DRAFT DROP EACH ELSE EMAIL END ENDED ENTER ENV EOF ERR ERROR EVENT EVERY EXACT EXIT FAIL FAILS FALSE FAST FATAL
    FILE FILES FINAL FIRST FIX FIXED FIXES FIXME FLAGS FLOAT FOO FOR FOUND FROM FULL FULLY GET GO GOOD GROUP HAS HAVE
    HEAD HELLO HERE HH HIGH HOME HOST HOW ID IDLE IF II III IN INDEX INFO INNER INT INTO IS ISSUE IT ITS JOIN JUST
    KEEP KEY KNOW LABEL LAST LEFT LIKE LIMIT LINE LIST LOCAL LOG LOW MADE MAIN MAJOR MAKE MATCH MAX ME MERGE MIN MINOR
    MM MOCK MODE MODEL MORE MUST MY NAME NEED NEEDS NEVER NEW NEXT NO NONE NOT NOTE NOW NULL OF OFF OK OLD ON ONCE ONE
    ONLY OPEN OR ORDER OUR OUT OVER PAGE PASS PATCH PATH PAUSE PHASE PLAN PM PORT POST PUSH PUT QUERY QUICK READ READY
    REAL RESET RIGHT ROOT RULE RULES RUN SAME SCAN SEE SET SHELL SKIP SO SRC SS START STATE STEP STILL STOP SUM TABLE
    TASK TASKS TEAM TEMP TEST TESTS TEXT THAN THAT THE THEM THEN THERE THESE THEY THIS TIME TO TODO TOKEN TOTAL TREE
    TRUE TWO TYPE UP US USE USED USER USING VALUE VAR VERY VS WANT WARN WAS WE WHAT WHEN WHERE WHICH WHY WILL WITH
    WORK WORLD WRITE WRONG XX XXX YES YOU YOUR YY YYYY"""
)

EXTENSIONS = _words(
    """astro bash bat cc cfg cjs clj cmake conf cpp cs csproj css csv cxx dart docx ex exs gif go gql gradle graphql
    hcl hpp hs htm html ico ini ipynb java jpeg jpg js json json5 jsonc jsonl jsx kt kts lua md mdc mdx mjs mts nix
    pdf php plist png prisma proto ps1 psm1 py pyi rb rs rst sass scala scss sh sln sql svelte svg swift tex tf tfvars
    toml ts tsv tsx txt vue webp xlsx xml yaml yml zig zsh"""
)

PATH_EXTENSIONS = _words(
    "c h m r db env example gz less local lock log mod pem pl properties service sqlite sum tar template zip"
)
"""Endings that attributes have too (`console.log`, `process.env`), so they count only after a folder."""

FILE_NAMES = _words(
    """.bashrc .dockerignore .editorconfig .env .eslintrc .gitattributes .gitignore .npmrc .prettierrc .zshrc
    Caddyfile Cargo.lock Dockerfile Gemfile Gemfile.lock Jenkinsfile Justfile Makefile Procfile go.mod go.sum
    poetry.lock uv.lock yarn.lock"""
)

OBJECTS = _words("args ctx e err event item props req request res resp response self this window")
"""Names after which `.json` or `.html` is an attribute."""
