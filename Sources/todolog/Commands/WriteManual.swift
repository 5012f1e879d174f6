import EventFormats
import EventStoreCommandLine

extension Command {
    static let manual = Command(
        name: "manual",
        summary: "Write the manual pages into a folder that exists",
        operands: Operands("DIR", completion: .folders),
        examples: [Example("Make them known to man", "todolog manual ~/.local/share/man/man1")]
    ) { call in
        for page in Manual(for: .todolog).pages {
            try FileSink.write(page.text, to: call.arguments.operands[0] + "/" + page.fileName, isForOthers: true)
        }
        return .done
    }
}
