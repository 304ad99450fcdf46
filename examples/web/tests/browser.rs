//! The whole wizard in headless Chromium, on SQLite and on the server at `POSTGRES_URL`. It needs `chromedriver`.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};

use fantoccini::{Client, ClientBuilder, Locator};
use serde_json::json;

const FILE: &str = "Code;Nome;Team;Salary;Hired\n012;Head chef;Kitchen;3.800,00;03/04/2021\n031;Café manager;Kitchen;2.750,50;05/06/2022\n\
    060;<b>Barista</b>;Front desk;1.900,00;01/02/2024\n061;Gardener;Front desk;2.000,00;02/02/2024\n062;Driver;Garage;2.200,00;07/02/2024\n";

/// A program that is stopped when the test ends.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Starts a program, and returns the port that ends the first line of its output to hold `sign`.
fn start(command: &mut Command, sign: &str) -> (Running, String) {
    let mut running = Running(command.stdout(Stdio::piped()).spawn().unwrap());
    let line = BufReader::new(running.0.stdout.as_mut().unwrap())
        .lines()
        .map(Result::unwrap)
        .find(|line| line.contains(sign))
        .unwrap();
    (running, line.trim_end_matches('.').rsplit([' ', ':']).next().unwrap().to_owned())
}

struct Browser(Client);

impl Browser {
    async fn find(&self, path: &str) -> fantoccini::elements::Element {
        self.0.wait().for_element(Locator::XPath(path)).await.unwrap()
    }

    async fn click(&self, text: &str) {
        self.find(&format!("//*[self::a or self::button or self::summary][starts-with(., '{text}')]"))
            .await
            .click()
            .await
            .unwrap();
    }

    async fn shoot(&self, name: &str) {
        std::fs::write(format!("{}/{name}.png", env!("CARGO_TARGET_TMPDIR")), self.0.screenshot().await.unwrap())
            .unwrap();
    }

    async fn codes(&self) -> String {
        self.find("//h1[. = 'Staff list']").await;
        self.0
            .execute(
                "return [...document.querySelectorAll('td:first-child')].map(cell => cell.innerText).join(' ')",
                vec![],
            )
            .await
            .unwrap()
            .as_str()
            .unwrap()
            .into()
    }

    async fn fetch(&self, address: &str) -> String {
        self.0
            .execute(
                "return fetch(arguments[0]).then(async answer => answer.status + await answer.text())",
                vec![address.into()],
            )
            .await
            .unwrap()
            .as_str()
            .unwrap()
            .into()
    }
}

async fn flow(browser: Browser, port: String) {
    let file = format!("{}/upload.csv", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&file, FILE).unwrap();
    browser.0.goto(&format!("http://127.0.0.1:{port}/")).await.unwrap();
    assert_eq!(browser.codes().await, "007 012 031 052");
    browser.shoot("list").await;
    assert!(browser.fetch("/north/download/staff.csv").await.contains("007,Night porter,Front desk"));
    assert!(browser.fetch("/north/download/template.xlsx").await.starts_with("200PK"));

    browser.click("Import a file").await;
    browser.find("//input[@type = 'file']").await.send_keys(&file).await.unwrap();
    browser.shoot("upload").await;
    browser.click("Continue").await;
    browser.find("//dd[@id = 'total-errors'][. = '4']").await;
    browser.shoot("review").await;
    browser.find("//select[@name = 'order:Hired']/option[@value = 'dmy']").await.click().await.unwrap();
    browser.find("//dd[@id = 'total-errors'][. = '0']").await;
    browser.find("//select[@name = 'map:Nome']/option[@value = 'name']").await.click().await.unwrap();
    browser.find("//td[. = '<b>Barista</b>'][not(contains(@class, 'quiet'))]").await;

    browser.click("Analyse").await;
    browser.find("//tr[td = '061']//input").await.click().await.unwrap();
    browser.click("salary, hired, team").await;
    browser.find("//ins[. = '2022-06-05']").await;
    browser.shoot("changes").await;
    let twice =
        "const form = document.forms[0], body = new URLSearchParams(new FormData(form)); body.set('start', 'yes');
        return Promise.all([1, 2].map(() => fetch('changes', {method: 'POST', body}))).then(() => 0)";
    browser.0.execute(twice, vec![]).await.unwrap();
    browser.click("Start").await;
    browser.find("//main[h1 = 'Import finished'][.//dd[@id = 'imported'] = '3'][.//dd[@id = 'errors'] = '1']").await;
    browser.shoot("result").await;
    assert!(browser.fetch("failed").await.contains("062;Driver;Garage"));
    let result = browser.0.current_url().await.unwrap();
    assert_eq!(browser.fetch(&result.path().replace("north", "south")).await, "404");

    for (tenant, codes) in [("South Resort", "007 012 031 052"), ("North Hotel", "007 012 031 052 060")] {
        browser.click(tenant).await;
        assert_eq!(browser.codes().await, codes);
    }
    let (mut stream, mut answer) = (std::net::TcpStream::connect(format!("127.0.0.1:{port}")).unwrap(), String::new());
    write!(
        stream,
        "POST {} HTTP/1.0\r\nHost: 127.0.0.1:{port}\r\nOrigin: null\r\n\r\n",
        result.path().replace("result", "undo")
    )
    .unwrap();
    assert!(stream.read_to_string(&mut answer).is_ok() && answer.contains(" 403 "), "{answer}");
    browser.0.goto(result.as_str()).await.unwrap();
    browser.click("Undo").await;
    browser.find("//h1[. = 'The import was undone']").await;
    browser.click("To the staff list").await;
    assert_eq!(browser.codes().await, "007 012 031 052");
}

#[tokio::test]
async fn operator_imports_a_file_and_undoes_it() {
    let (_driver, driver_port) = start(Command::new("chromedriver").arg("--port=0"), "successfully");
    for database in [None, Some(std::env::var("POSTGRES_URL").expect("POSTGRES_URL must name a server"))] {
        let (_service, port) =
            start(Command::new(env!("CARGO_BIN_EXE_rowplan-web")).args(database).env("PORT", "0"), "http");
        let options =
            json!({"args": ["--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1200,900"]});
        let mut builder = ClientBuilder::new(hyper_util::client::legacy::connect::HttpConnector::new());
        let client = builder
            .capabilities([("goog:chromeOptions".into(), options)].into_iter().collect())
            .connect(&format!("http://127.0.0.1:{driver_port}"))
            .await
            .unwrap();
        let outcome = tokio::spawn(flow(Browser(client.clone()), port)).await;
        client.close().await.unwrap();
        outcome.unwrap();
    }
}
