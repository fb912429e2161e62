"""Measure the time and memory to verify the archive, back it up, rebuild it, and read a backup."""

from timing import Home, print_table, run_with_memory, scratch_home, store_argument


def flip_a_bit(home: Home) -> None:
    with home.archive.open("r+b") as file:
        file.seek(home.archive.stat().st_size // 2)
        [byte] = file.read(1)
        file.seek(-1, 1)
        file.write(bytes([byte ^ 1]))


def main() -> None:
    store, rows = store_argument(__doc__), []

    def time(task: str, home: Home, *arguments: object) -> None:
        done = run_with_memory(home, *arguments)
        rows.append([task, done.seconds, done.peak_mb])

    with scratch_home(store) as home, scratch_home() as other:
        backups = home.path / "backups"
        time("First `sync`", home, "sync")
        time("`sync` with nothing new, which verifies a slice", home, "sync")
        time("`doctor --deep`", home, "doctor", "--deep")
        time("`backup`", home, "backup", backups)
        time("`backup --keep 1`, which deletes that one", home, "backup", backups, "--keep", 1)
        time("`sync` of the machine's own backup", home, "sync", backups)
        time("`sync` of it on a new machine", other, "sync", backups)
        time("… again", other, "sync", backups)
        flip_a_bit(home)
        time("`doctor --deep` that finds a flipped bit and rebuilds", home, "doctor", "--deep")
    print_table(("Task", "Seconds", "Peak MB"), rows)


if __name__ == "__main__":
    main()
