//! Made-up lines of office chat in Chinese, the same on every run.

use chisu_client::Draft;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

/// In about one line in ten.
pub const COMMON_WORD: &str = "明天";
/// In the first line, and then in one in 50,000.
pub const RARE_WORD: &str = "敦煌";

pub struct Chatter {
    random: SmallRng,
    count: usize,
}

impl Chatter {
    pub fn new() -> Self {
        Self { random: SmallRng::seed_from_u64(0), count: 0 }
    }

    pub fn lines(&mut self, count: usize) -> Vec<String> {
        (0..count).map(|_| self.line()).collect()
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        if self.count.is_multiple_of(50_000) {
            line = format!("{RARE_WORD}的项目有消息了。");
        }
        self.count += 1;
        for _ in 0..self.random.random_range(1..=2) {
            line.extend(PARTS.map(|part| part[self.random.random_range(0..part.len())]));
        }
        line
    }
}

pub fn drafts(texts: &[String]) -> Vec<Draft<'_>> {
    texts.iter().map(|text| Draft { text, ..Draft::default() }).collect()
}

/// A sentence takes one of each: an opening, who, when, what, and an ending.
#[rustfmt::skip]
const PARTS: [&[&str]; 5] = [
    &["", "", "", "好的，", "收到，", "对了，", "不好意思，", "刚才问过了，", "OK，"],
    &["我", "我们", "小王", "李经理", "张老师", "财务那边", "客户", "测试组的同事"],
    &[
        COMMON_WORD, "今天", "今晚", "后天", "周一", "周五下午", "下周", "月底前", "十点半", "3 点以后",
        "午饭后", "下班前", "一会儿", "开完会", "放假前",
    ],
    &[
        "把合同发过来", "去上海出差", "在三楼会议室开会", "再核对一遍报价", "提交报销单", "更新一下 PPT",
        "发布新版本", "请假去医院", "一起吃个饭", "整理会议纪要", "确认交货时间", "去机场接人",
    ],
    &["。", "。", "，可以吗？", "，有问题随时找我。", "，辛苦了！", "，别忘了。", "👍"],
];
