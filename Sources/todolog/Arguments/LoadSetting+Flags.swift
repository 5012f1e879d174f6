import EventFormats
import EventStoreCommandLine

extension LoadSetting {
    /// As the command line spells it.
    fileprivate var flag: String {
        switch self {
        case .type(let name): "--type" + (name.map { " " + $0 } ?? "")
        case .map(let key, let path): "--map \(key)=\(path)"
        case .timeFormat(let pattern): "--time-format" + (pattern.map { " '\($0)'" } ?? "")
        case .rows(let path): "--rows" + (path.map { " " + $0.quotedForShell } ?? "")
        case .jsonColumn(let name): "--parse-json " + name.quotedForShell
        case .delimiter(let value): "--delimiter" + (value.map { " " + $0 } ?? "")
        case .format(let name): "--input-format " + name
        case .headerLine(let line): "--header-line \(line.map(String.init) ?? "N")"
        case .lastRow(let skips): "--total " + (skips ? "skip" : "keep")
        case .quoting(let quotes): "--quoting " + (quotes ? "csv" : "none")
        case .columns: "--columns NAME,NAME"
        case .time: "--time TIME"
        case .encoding: "--encoding"
        case .rowsInherit: "--rows-inherit"
        case .stream: "--stream"
        case .tags: "--tag"
        case .idPrefix: "--id-prefix"
        case .timeZone: "--tz"
        case .batchSize: "--batch"
        case .skipsConflicts: "--skip-conflicts"
        }
    }
}

extension InputProblem {
    var messageWithFlags: String { message(naming: \.flag) }
}

extension Failure {
    /// Runs a part of a load, and has its errors name flags.
    static func namingFlags<Result>(_ work: () throws -> Result) throws -> Result {
        do {
            return try work()
        } catch let problem as InputProblem {
            throw Failure(problem.messageWithFlags, code: Failure(problem.storeError).code)
        }
    }
}
