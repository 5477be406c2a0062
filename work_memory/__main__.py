from work_memory.cli import main

main()
