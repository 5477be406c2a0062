from work_memory.cli.commands.serve_mcp import main

main()
