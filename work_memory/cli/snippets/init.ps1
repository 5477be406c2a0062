# Work Memory: records each command, unless it starts with a space.
if (-not (Test-Path variable:global:WorkMemory)) {
    $global:WorkMemory = @{ Prompt = $function:prompt; Session = "powershell-$PID-$(Get-Random)"; Seen = 0; Folder = $null }

    function global:Send-WorkMemoryCommand([string] $Text, [string] $Folder, [int] $Code) {
        $quoted = $Folder -replace '(\\*)"', '$1$1\"' -replace '(\\+)$', '$1$1'
        $start = [Diagnostics.ProcessStartInfo]::new(@PROGRAM@)
        $start.Arguments = @ARGUMENTS@ + " --cwd `"$quoted`" --exit-code $Code --session-id $($global:WorkMemory.Session)"
        $start.UseShellExecute = $false
        $start.CreateNoWindow = $start.RedirectStandardInput = $true
        $start.RedirectStandardOutput = $start.RedirectStandardError = $true
        $process = [Diagnostics.Process]::Start($start)
        $process.BeginOutputReadLine()
        $process.BeginErrorReadLine()
        $bytes = [Text.Encoding]::UTF8.GetBytes($Text)
        $process.StandardInput.BaseStream.Write($bytes, 0, $bytes.Length)
        $process.StandardInput.Close()
    }

    function global:prompt {
        $succeeded = $?
        $state = $global:WorkMemory
        $entry = Get-History -Count 1
        try {
            if ($entry -and $state.Folder -and $entry.Id -ne $state.Seen -and $entry.CommandLine -notlike ' *') {
                # $LASTEXITCODE is left over from an earlier program when a cmdlet failed.
                $raised = $global:Error.Count -and $global:Error[0] -is [Management.Automation.ErrorRecord] -and
                    $global:Error[0].InvocationInfo -and $global:Error[0].InvocationInfo.HistoryId -eq $entry.Id
                $last = Get-Variable LASTEXITCODE -Scope Global -ValueOnly -ErrorAction Ignore
                $code = if ($succeeded) { 0 } elseif ($last -and -not $raised) { $last } else { 1 }
                Send-WorkMemoryCommand $entry.CommandLine $state.Folder $code
            }
        } catch {
            $global:Error.RemoveAt(0)
        }
        if ($entry) { $state.Seen = $entry.Id }
        $state.Folder = $ExecutionContext.SessionState.Path.CurrentFileSystemLocation.ProviderPath
        # An ignored error is the one way to make $? false again for the user's own prompt.
        if (-not $succeeded) { Write-Error '' -ErrorAction Ignore }
        & $state.Prompt
    }
}
