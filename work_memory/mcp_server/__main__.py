from work_memory.mcp_server.command import main

main()
