import EventFormats
import EventStorePages

/// One HTML file. It runs no script and loads nothing, so it looks the same in a mail program as from a web server.
struct Document {
    let title: String
    /// Lines under the title, which say what it covers.
    let remarks: [String]
    let body: Markup
    var isDashboard = false
    var reloadSeconds: Int?

    func write(to path: String) throws {
        let reload: Markup = reloadSeconds.map { #"<meta http-equiv="refresh" content="\#($0)">"# } ?? ""
        let page: Markup = """
            <!doctype html>
            <html lang="en">
            <head>
            <meta charset="utf-8">
            <meta name="viewport" content="width=device-width, initial-scale=1">
            <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
            \(markup: reload)
            <title>\(title)</title>
            <link rel="icon" href="data:,">
            <style>\(markup: Markup(stringLiteral: String(cString: stats_page_style())))</style>
            </head>
            <body class="\(isDashboard ? "dashboard" : "report")">
            <header><h1>\(title)</h1>\(markup: remarks.map { "<p>\($0)</p>" })</header>
            <main>
            \(markup: body)
            </main>
            </body>
            </html>

            """
        try FileSink.write(page.source, to: path, isForOthers: isDashboard)
    }
}
