import EventFormats
import EventStore
import EventStorePages

/// A report as one HTML file that loads nothing.
struct StatsPage {
    let report: any StatsReport
    /// Which events it covers.
    let scope: String

    func write(to path: String) throws {
        let file = try FileSink(path: path)
        // The template's only braces are those around the names of its holes.
        for part in String(cString: stats_page_html()).split(whereSeparator: { $0 == "{" || $0 == "}" }) {
            switch part {
            case "style": file.buffer.append(utf8: String(cString: stats_page_style()))
            case "script": file.buffer.append(utf8: String(cString: stats_page_script()))
            case "data": writeData(to: &file.buffer)
            default: file.buffer.append(utf8: String(part))
            }
        }
        try file.finish()
    }

    /// With no `<` left in it, users' text cannot end the script element that holds it.
    private func writeData(to output: inout ByteBuffer) {
        var data = report.page
        data["title"] = JSON(report.title)
        data["scope"] = JSON(scope)
        data["result"] = report.json
        for byte in data.bytes {
            if byte == UInt8(ascii: "<") { output.append(literal: #"\u003c"#) } else { output.append(byte) }
        }
    }
}
