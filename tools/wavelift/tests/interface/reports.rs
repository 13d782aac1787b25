//! `inspect`, `regs` and `compare`.

use super::{Folder, KERNEL};
use serde_json::Value;
use wavelift::Compiler;
use wavelift::reports::{Bank, FunctionRegisters};

const MIXED: &str = "
define internal i32 @twice(i32 %x) alwaysinline {
  %double = mul i32 %x, %x
  ret i32 %double
}
define amdgpu_kernel void @mixed(ptr addrspace(1) %out, float %scale, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %root = fmul float %scale, %scale
  %bits = bitcast float %root to i32
  %after = add i32 %bits, %n
  %unused = add i32 %n, 1
  %five = add i32 2, 3
  %far = mul i32 %n, %five
  %own = call i32 @twice(i32 %id)
  %low = icmp ult i32 %own, %far
  %chosen = select i1 %low, i32 %after, i32 %own
  %pair = insertelement <2 x i32> zeroinitializer, i32 %chosen, i32 0
  %both = insertelement <2 x i32> %pair, i32 %id, i32 1
  store <2 x i32> %both, ptr addrspace(1) %out
  ret void
}";

fn registers(source: &str) -> FunctionRegisters {
    Compiler::new().registers("k.ll", source).unwrap().functions.remove(0)
}

fn json(folder: &Folder, line: &str) -> Value {
    serde_json::from_str(&folder.run(line).success()).unwrap()
}

/// A kernel that holds so many loaded values at once.
fn crowded(count: usize) -> String {
    let loads = (0..count).map(|n| format!("  %v{n} = load volatile i32, ptr addrspace(1) %p\n"));
    let stores = (0..count).map(|n| format!("  store volatile i32 %v{n}, ptr addrspace(1) %p\n"));
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %p) {{\n{}  ret void\n}}",
        loads.chain(stores).collect::<String>()
    )
}

#[test]
fn each_value_has_its_bank_and_reason() {
    let function = registers(MIXED);
    for (name, bank, dwords, uniform, reason) in [
        ("%out", Bank::Sgpr, 2, true, "it is uniform"),
        ("%far", Bank::Sgpr, 1, true, "it is uniform"),
        ("%id", Bank::Vgpr, 1, false, "work-item id"),
        ("%root", Bank::Vgpr, 1, true, "no scalar instruction computes it"),
        ("%after", Bank::Vgpr, 1, true, "it reads %root, which is not in SGPRs"),
        ("%low", Bank::Mask, 2, false, "it reads %own"),
        ("%both", Bank::Vgpr, 2, false, "divergent"),
        ("%double", Bank::Vgpr, 1, false, "divergent"),
        ("%unused", Bank::None, 0, true, "nothing needs it"),
        ("%five", Bank::None, 0, true, "the constant 0x5"),
    ] {
        let value = function.values.iter().find(|value| value.name == name).unwrap();
        assert_eq!(
            (value.bank, value.registers.len(), value.uniform),
            (bank, dwords, uniform),
            "{value:?}"
        );
        assert!(value.reason.contains(reason), "{value:?}");
        assert_eq!(value.inlined_from.as_deref(), (name == "%double").then_some("twice"));
    }
}

#[test]
fn the_peak_lists_what_is_live_and_spills_have_their_cause() {
    let roomy = registers(&crowded(20));
    assert_eq!((roomy.vgpr_peak.live.len(), &*roomy.vgpr_peak.place), (20, "k.ll:21:3"));
    assert_eq!(roomy.vgpr_peak.registers, 20 + roomy.vgpr_peak.unnamed);
    assert_eq!(roomy.spills, []);

    let spills = registers(&crowded(80)).spills;
    let spilled = Compiler::new().inspect("k.ll", crowded(80)).unwrap().kernels[0].vgpr_spills;
    assert!(
        spilled >= 16 && spills.iter().map(|spill| spill.dwords).sum::<usize>() == spilled as usize
    );
    assert!(
        spills.iter().all(|spill| spill.cause.contains("are live at k.ll:81:3, and the budget is")),
        "{spills:?}"
    );
}

#[test]
fn inspect_says_what_limits_occupancy() {
    let kernel = Compiler::new().inspect("k.ll", crowded(40)).unwrap().kernels.remove(0);
    let [limit] = &kernel.occupancy_limits[..] else { panic!("{kernel:?}") };
    assert_eq!(
        (kernel.occupancy, limit.resource, limit.used, limit.most),
        (5, "vgprs", kernel.vgprs, 40)
    );
}

#[test]
fn compare_recovers_pressure_from_an_object_and_finds_regressions() {
    let folder = Folder::new();
    folder.write("small.ll", crowded(10));
    folder.write("large.ll", crowded(30));
    folder.run("compile small.ll --mcpu gfx90a -o small.o").success();
    let report = json(&folder, "compare small.o large.ll --json");
    let pair = &report["kernels"][0];
    assert_eq!(report["b"]["target"], "gfx90a");
    // Besides the loaded values, there is the offset of the address.
    assert_eq!((&pair["a"]["peak_vgprs"], &pair["b"]["peak_vgprs"]), (&11.into(), &31.into()));
    assert_eq!((&pair["a"]["mix"]["vmem"], &pair["values"]), (&20.into(), &Value::Null));

    folder.run("compare large.ll small.o --fail-on-regression").success();
    let worse = folder.run("compare small.o large.ll --fail-on-regression");
    assert!(worse.status == 1 && worse.stderr.contains("@k: VGPRs went from"), "{worse:?}");
}

#[test]
fn b_flags_change_only_what_they_name() {
    let folder = Folder::new();
    folder.write("mixed.ll", MIXED);
    let report = json(&folder, "compare mixed.ll --mcpu gfx1100 --b-flags=--mcpu=gfx1150 --json");
    let root = report["kernels"][0]["values"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["name"] == "%root")
        .unwrap();
    assert_eq!((&root["a"]["bank"], &root["b"]["bank"]), (&"vgpr".into(), &"sgpr".into()));
    assert_eq!(
        json(&folder, "compare mixed.ll --mcpu gfx1100 --b-flags=-O0 --json")["b"]["target"],
        "gfx1100"
    );
    folder.run("compare mixed.ll --b-flags=--nonsense").fails(2, "in --b-flags");
}

#[test]
fn a_mistyped_name_gets_the_near_ones() {
    let folder = Folder::new();
    folder
        .run("regs fill.ll --value %nxet")
        .fails(1, "there is no value %nxet; the nearest are %next,");
    folder.run("uniformity fill.ll --why %nxet").fails(1, "the nearest are %next,");
    for command in ["inspect", "regs", "compare fill.ll"] {
        folder
            .run(&format!("{command} fill.ll --kernel fil"))
            .fails(1, "there is no kernel fil; the kernels are fill");
    }
}

#[test]
fn a_kernel_can_be_named_as_the_reports_print_it() {
    let folder = Folder::new();
    for command in ["inspect", "regs", "compare fill.ll"] {
        assert!(
            folder.run(&format!("{command} fill.ll --kernel @fill")).success().contains("@fill")
        );
    }
}

#[test]
fn names_stay_text_in_a_page() {
    let folder = Folder::new();
    let named = KERNEL.replace("%next", "%\"<b x='1'>\"").replace("@fill", "@\"<u>&\"");
    folder
        .write("k.ll", named.replace("%loop", "%\"</svg>\"").replace("loop:", "\"</svg>\": ; <q>"));
    for command in ["regs k.ll", "compare k.ll k.ll"] {
        folder.run(&format!("{command} --html page.html")).success();
        let page = String::from_utf8(folder.read("page.html")).unwrap();
        assert!(page.contains("&#60;b x=&#39;1&#39;&#62;") && page.contains("@&#60;u&#62;&#38;"));
        assert!(["<b x", "<u>", "<q>"].iter().all(|tag| !page.contains(tag)));
        assert_eq!(page.matches("<svg").count(), page.matches("</svg>").count());
    }
}
